site_name: sklearn-catlr
theme:
  name: material
  font: false
nav:
  - index.md
  - course.md
  - scikit-learn.md
  - photos.md
  - embedding.md
  - export.md
  - tuning.md
  - large-data.md
  - devices.md
  - how-it-works.md
  - benchmarks.md
  - formats.md
  - api.md
  - contributing.md
  - changelog.md
validation:
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
