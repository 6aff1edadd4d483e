"""The OpenAPI description and its browsable page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView
from rest_framework.negotiation import DefaultContentNegotiation

from apps.accounts.access import allow, anyone

schema = allow(anyone)(
    SpectacularAPIView.as_view(
        renderer_classes=[OpenApiJsonRenderer, OpenApiJsonRenderer2],
        content_negotiation_class=DefaultContentNegotiation,
    )
)


@allow(anyone)
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api_reference.html")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "apps.accounts.rest.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Add the error response, which all operations share, to the OpenAPI description."""
    text = {"type": "string"}
    result["components"].setdefault("schemas", {})["Error"] = {
        "type": "object",
        "required": ["reason", "detail"],
        "properties": {"reason": text, "detail": text},
    }
    refusal = {
        "description": "Refused. `reason` is a fixed word, and `detail` says what to do.",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
    }
    outage = refusal | {"description": "The database or storage is away. Send it again later."}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"].setdefault("4XX", refusal)
            operation["responses"].setdefault("503", outage)
    return result
