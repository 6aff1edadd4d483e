"""A token goes only to the server that it belongs to, whatever the command."""

from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from apps.commands import main
from emma.client import Client, Unreachable
from emma.client.connection import is_in_api
from tests.honest_log import contest
from tests.local_servers import serving

EXPORT = "/api/v1/benchmarks/digits/audit/export/"
ID = "00000000-0000-0000-0000-000000000000"


class Listener:
    """Keeps every token that it is sent. It serves a private log to the token `mine`."""

    def __init__(self, stack):
        self.tokens, self.refusal, self.redirect = [], 404, None
        self.url = stack.enter_context(serving(self.answer))

    def answer(self, path, headers, body):
        if token := headers["Authorization"]:
            self.tokens.append(token.removeprefix("Bearer "))
        if token != "Bearer mine":
            return self.refusal, {}, b""
        if self.redirect:
            return 307, {"Location": self.redirect}, b""
        return 200, {}, contest().export() if path.endswith(EXPORT) else b"{}"


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield Listener(stack), Listener(stack)


@pytest.fixture
def emma(tmp_path):
    def run(*arguments, typed=None, **environment):
        environment |= {"XDG_CONFIG_HOME": str(tmp_path), "EMMA_HOME": str(tmp_path)}
        environment |= {"HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": None}
        return CliRunner().invoke(main, arguments, env=environment, input=typed)

    return run


@pytest.mark.parametrize("status", [401, 403, 404])
def test_verify_sends_no_token_to_a_stranger(emma, servers, status):
    own, other = servers
    other.refusal = status
    assert emma("login", own.url, EMMA_TOKEN="mine").exit_code == 0
    for known in {}, {"EMMA_TOKEN": "mine"}, {"EMMA_TOKEN": "mine", "EMMA_SERVER": own.url}:
        result = emma("verify", other.url + EXPORT, **known)
        assert (result.exit_code, "EMMA_SERVER" in result.stderr) == (2, True)
    assert other.tokens == []


def test_a_private_log_is_verified_with_a_login_or_with_both_variables(emma, servers):
    own, other = servers
    page = f"{own.url}/benchmarks/digits/"
    assert emma("verify", page, EMMA_TOKEN="mine").exit_code == 2
    assert emma("verify", page, EMMA_TOKEN="mine", EMMA_SERVER=f"{own.url}/").exit_code == 0
    assert emma("login", own.url, typed="mine\n").exit_code == 0
    assert emma("verify", page).exit_code == 0
    assert emma("verify", page, EMMA_TOKEN="theirs", EMMA_SERVER=other.url).exit_code == 0
    assert emma("verify", page, EMMA_TOKEN="theirs").exit_code == 0
    assert set(own.tokens) == {"mine"}


def test_no_command_sends_the_variable_to_another_server(emma, servers):
    own, other = servers
    for arguments in (
        ["submit", "digits", __file__, "--server", other.url],
        ["check", "digits", __file__, "--server", other.url],
        ["promote", ID, "--server", other.url],
        ["login", other.url],
        ["steward", "init", other.url, "digits"],
    ):
        result = emma(*arguments, typed="typed\n", EMMA_TOKEN="mine", EMMA_SERVER=own.url)
        assert result.exit_code != 0
        assert "EMMA_SERVER" in result.stderr
    assert other.tokens == ["typed", "typed"]


def test_the_saved_server_gets_no_token_but_its_own(emma, servers):
    own, _ = servers
    emma("login", own.url, EMMA_TOKEN="mine")
    result = emma("promote", ID, EMMA_TOKEN="theirs")
    assert (result.exit_code, "EMMA_SERVER" in result.stderr) == (2, True)
    emma("promote", ID, EMMA_TOKEN="mine")
    assert own.tokens == ["mine", "mine"]


@pytest.mark.parametrize("target", ["{other}/emma" + EXPORT, "{own}/blog" + EXPORT])
def test_a_redirect_takes_no_token_out_of_the_api(emma, servers, target):
    own, other = servers
    own.redirect, server = target.format(own=own.url, other=other.url), f"{own.url}/emma"
    assert emma("verify", server + EXPORT, EMMA_TOKEN="mine", EMMA_SERVER=server).exit_code == 2
    with Client(server, "mine") as client, pytest.raises(Unreachable, match="307"):
        client.log_in()
    assert (own.tokens, other.tokens) == (["mine", "mine"], [])


def test_a_damaged_login_is_named(emma, servers, tmp_path):
    emma("login", servers[0].url, EMMA_TOKEN="mine")
    next(tmp_path.rglob("login.json")).write_text("[]")
    assert "login.json cannot be read" in emma("promote", ID).stderr
    assert emma("login", servers[0].url, EMMA_TOKEN="mine").exit_code == 0


@pytest.mark.parametrize(
    ("url", "is_own"),
    [
        ("https://emma.example/a/api/v1/x", True),
        ("HTTPS://EMMA.example:443/a/api/v1/x", True),
        ("http://emma.example/a/api/v1/x", False),
        ("http://emma.example:443/a/api/v1/x", False),
        ("https://emma.example:8443/a/api/v1/x", False),
        ("https://emma.example.other.example/a/api/v1/x", False),
        ("https://emma.example@other.example/a/api/v1/x", False),
        ("https://emma.example/ab/api/v1/x", False),
        ("https://emma.example/a/api/v1/../../../b", False),
        ("https://emma.example/a/api/v1/%2e%2e/%2E%2E%2fb", False),
    ],
)
def test_a_server_is_its_scheme_host_port_and_path(url, is_own):
    assert is_in_api(url, "https://emma.example/a/") is is_own
