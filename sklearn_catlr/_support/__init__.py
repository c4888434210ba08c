"""What every layer may use. Nothing here knows of images or of regression."""
