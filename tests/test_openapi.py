"""The API keeps to its own description, whatever it is sent."""

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from apps.accounts.services import issue_token
from apps.benchmarks.services.releases import open_release
from emma.steward.messages import MEDIA_TYPE
from tests import world

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@schemathesis.serializer(MEDIA_TYPE)
def any_bytes(context, value):
    return getattr(value, "data", None) or repr(value).encode()


@pytest.mark.django_db(transaction=True)
def test_no_request_gets_a_server_error_or_an_answer_that_departs_from_the_description():
    user, release = world.person(team="Owls"), world.sealed()
    registration = world.register(user, release)
    attempt = world.submit(user, open_release(release), world.predictions(0))
    headers = {"Authorization": f"Bearer {issue_token(user, 'fuzz')}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", get_wsgi_application())
    answered = set()

    for found in schema.get_all_operations():
        operation = found.ok()
        uid = registration.uid if "/registrations/" in operation.path else attempt.uid
        # Made-up addresses would all be 404, so most requests go to things that exist.
        real = {"slug": "pets", "uid": str(uid), "number": 1, "name": "sample.csv"}
        modes = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(case=modes[0] | modes[1], real=st.sampled_from([real, real, real, None]))
        def send(case, real):
            if real:
                case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
            response = case.call_and_validate(headers=headers, checks=CHECKS)
            if response.status_code < 300:
                answered.add(case.operation.label)

        send()
    assert len(answered) >= 15
