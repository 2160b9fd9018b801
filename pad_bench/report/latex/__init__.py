"""Pages as LaTeX tables that an author can `\\input` into a paper."""
