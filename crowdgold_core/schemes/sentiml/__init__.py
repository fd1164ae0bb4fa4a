"""The SentiML guidelines as warnings, hints and suggestions. The mandatory rules are in `schemes.validation`."""
