"""Network I/O of the web server, kept off the threads that run Django."""
