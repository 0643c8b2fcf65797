"""Two changes to what mkdocstrings reads from the source, for the Python reference."""

import pkgutil

import griffe


class Reference(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        """A risk formula's source and domain join its docstring only on import."""
        if any(decorator.callable_path.endswith(".formula") for decorator in func.decorators):
            func.docstring.value = pkgutil.resolve_name(func.path).__doc__

    def on_class(self, *, cls, **_):
        """A field with no docstring only repeats the signature. An enum's members stay."""
        if not any(str(base).endswith("Enum") for base in cls.bases):
            for name, member in list(cls.members.items()):
                if member.is_attribute and not member.docstring and "property" not in member.labels:
                    del cls.members[name]
