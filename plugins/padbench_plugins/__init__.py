"""The bundled plugins. They use only what an outside author can use."""
