"""The pieces that pages are built from. The top of `static/emma.css` lists them."""

import re
from datetime import UTC, datetime
from typing import Any

from allauth.account.adapter import get_adapter
from django import template
from django.core.paginator import Page
from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting
from django.utils.html import format_html

from emma_site import manual
from emma_site.guides import GUIDES, HOLDOUT_GUIDES

register = template.Library()


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


@register.simple_tag
def moment(when: datetime | None) -> str:
    """Show a time in UTC. The page's script then converts it to the reader's time zone."""
    if not when:
        return ""
    utc = when.astimezone(UTC)
    return format_html(
        '<time datetime="{}" data-moment>{}</time>',
        utc.isoformat(timespec="seconds"),
        f"{utc:%Y-%m-%d %H:%M} UTC",
    )


@register.simple_tag(takes_context=True)
def may_sign_up(context: template.Context) -> bool:
    request = context.get("request")
    return bool(request and get_adapter().is_open_for_signup(request))


@register.simple_tag(name="hash")
def short_hash(digest: str) -> str:
    return format_html('<code class="hash" title="{}">{}</code>', digest, digest[:12])


@register.simple_tag(takes_context=True)
def tab(context: template.Context, url: str, label: str) -> str:
    request = context.get("request")
    if request and request.path == url:
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)


@register.simple_tag(takes_context=True)
def guide(context: template.Context, link: str = "") -> str:
    """The address of `link` in the manual or, with no link, of the part that explains this page."""
    match = getattr(context.get("request"), "resolver_match", None)
    benchmark = context.get("benchmark")
    guides = HOLDOUT_GUIDES if benchmark and not benchmark.kind.has_board else GUIDES
    return manual.address(link or guides.get(match.url_name if match else "", "README.md"))


@register.filter(is_safe=True)
def sentence_case(text: str) -> str:
    """Turn allauth's Title Case into sentence case, leaving a provider's name as it is."""
    words, *name = re.split(r"(?<=Via)(?= )|(?<=Connect)(?= )", text.strip(), maxsplit=1)
    return re.sub(r"(?<=[ -])[A-Z](?=[a-z])", lambda first: first[0].lower(), words) + "".join(name)


@register.filter
def with_sentence_case_labels(form: BaseForm) -> BaseForm:
    for field in form:
        field.label = sentence_case(str(field.label))
    return form


@register.simple_tag
def stat(label: str, value: object, note: str = "") -> str:
    small = format_html('<dd class="muted">{}</dd>', note) if note else ""
    return format_html("<div><dt>{}</dt><dd>{}</dd>{}</div>", label, value, small)


@register.simple_block_tag
def table(content: str, label: str) -> str:
    """Wrap a table in a region that scrolls, and that a keyboard can focus."""
    return format_html(
        '<div class="scroll" role="region" aria-label="{}" tabindex="0"><table>{}</table></div>',
        label,
        content,
    )


@register.inclusion_tag("components/pagination.html")
def pagination(page: "Page[Any]") -> dict[str, Any]:
    return {"page": page}
