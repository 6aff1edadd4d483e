from django import template

register = template.Library()


@register.filter
def spaced(name: str) -> str:
    """A name from the log, such as `near_copy`, as words."""
    return name.replace("_", " ")
