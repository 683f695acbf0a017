"""What Python passes in: tensors, loaders, and other libraries' tables and matrices."""
