//! Texture objects.
