"""The QIIME 2 side: types, formats, transformers, wrappers and usage examples."""
