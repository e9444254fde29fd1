"""Views of a model: rules, tables, pictures, pages and exports."""
