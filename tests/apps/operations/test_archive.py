import html
import io
import re
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from apps.benchmarks.services.releases import open_release
from apps.commands import main
from apps.operations.archive import archive_files
from emma.errors import BadInput
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests import world

pytestmark = pytest.mark.django_db


def test_the_button_gives_a_whole_record_with_nothing_private_in_it(client):
    operator, owl = world.person(), world.person("olivia", team="Owls")
    links = "[a](/static/../../keys/vault) [b](/account/) [c](/benchmarks/other/) [d](//[)"
    release = world.sealed(operator=operator, per_day=None, description=links)
    world.opened("other", title="Unrelated")
    world.register(owl, release, architecture="A trade secret", embargoed=True)
    open_release(release)
    for seed in range(26):
        world.submit(owl, release, world.predictions(seed), note=f'Try {seed}: href="/x"')

    client.force_login(owl)
    assert client.post("/benchmarks/pets/archive/").status_code == 403
    client.force_login(operator)
    zipped = ZipFile(io.BytesIO(client.post("/benchmarks/pets/archive/").getvalue()))
    files = {name.removeprefix("pets/"): zipped.read(name) for name in zipped.namelist()}

    assert len(files) == len(zipped.namelist())
    assert verify_file(io.BytesIO(files["log.jsonl"]), Pins()).counts["scored"] == 26
    pages = "".join(content.decode() for name, content in files.items() if name.endswith(".html"))
    for link in set(re.findall(r'(?:href|src|data-plotly)="([^"]*)"', pages)):
        assert link.startswith("#") or html.unescape(link).partition("#")[0] in files
    for seed in range(26):  # on two pages
        assert f"Try {seed}: href=&quot;/x&quot;" in pages
    for private in "trade secret", "olivia@", "csrfmiddlewaretoken", "Unrelated", "<form":
        assert private not in pages
    assert not [name for name in files if ".." in name]


def test_a_private_benchmark_has_no_archive():
    world.opened(access="private")
    with pytest.raises(BadInput, match="no public record"):
        list(archive_files("pets"))


def test_the_command_keeps_out_of_a_folder_in_use(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    arguments, environment = ["archive", "pets", str(tmp_path)], {"DJANGO_SETTINGS_MODULE": None}
    assert CliRunner().invoke(main, arguments, env=environment).exit_code == 2
    assert (tmp_path / "index.html").read_text() == "mine"
