"""Changes of a project's settings: their preview, and the browser's confirmation."""
