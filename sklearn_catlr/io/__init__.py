"""Reading and writing images, datasets and models."""

from .._images.reader import read_images
from ._dataset import ImageDataset
from ._folder import load_image_folder
from ._load_h5 import load_h5
from ._model import load_model, save_model
from ._onnx import save_onnx
from ._save_h5 import save_h5
from ._skl2onnx import register_with_skl2onnx
from ._table import load_image_table

# isort: split
# Not public: what `photos` needs, so that it depends on none of the modules here.
from ._dataset import canonical as canonical
from ._dataset import match_classes as match_classes
from ._folder import list_photos as list_photos
from ._h5_layout import Keys as Keys
from ._layouts import list_folder as list_folder
from ._layouts import mention_other_folders as mention_other_folders
from ._layouts import split_folders as split_folders
from ._load_h5 import count_values as count_values
from ._load_h5 import keys_and_splits as keys_and_splits
from ._named import Unlabelled as Unlabelled
from ._save_h5 import check_split_target as check_split_target
from ._save_h5 import write_batches as write_batches
from ._splits import SPLIT_OF as SPLIT_OF
from ._table import list_image_table as list_image_table
from ._table_columns import Table as Table
from ._writing import check_target as check_target
from ._writing import written_aside as written_aside

__all__ = [
    "ImageDataset",
    "load_h5",
    "load_image_folder",
    "load_image_table",
    "load_model",
    "read_images",
    "register_with_skl2onnx",
    "save_h5",
    "save_model",
    "save_onnx",
]
