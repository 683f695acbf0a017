"""Small tools that know nothing of autoencoders. Any folder may use them."""
