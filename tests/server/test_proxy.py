"""The manual's nginx configuration, with real certificates."""

import re
import shlex
import socket
import subprocess
import time
from pathlib import Path

import pytest

from cluster import free_port
from server.running_server import RunningServer
from simulator import Repo

pytestmark = [pytest.mark.team, pytest.mark.needs("nginx", "openssl")]
PAGE = (Path(__file__).parents[2] / "docs/guides/team.md").read_text(encoding="utf-8")
CERTIFY = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={0} -keyout {0}.key -out {0}.pem 2>/dev/null"
BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def wait_for(port):
    for _ in range(200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)


@pytest.fixture
def office(tmp_path, monkeypatch):
    office = Repo.create(tmp_path / "office", {})
    front = free_port()
    back = free_port()
    office.sh(f"{CERTIFY.format('server')} -addext subjectAltName=IP:127.0.0.1; {CERTIFY.format('clients')}")
    office.sh("cat clients.pem clients.key > agent.pem")
    site = re.search(r"```nginx\n(.*?)```", PAGE, re.DOTALL)[1].replace("/etc/assay", str(office.root))
    site = site.replace("listen 443", f"listen 127.0.0.1:{front}").replace(":8700", f":{back}")
    folders = "".join(f"{name}_temp_path {name};" for name in BUFFERS)
    office.write({"nginx.conf": f"daemon off; master_process off; pid pid; events {{}} http {{ {folders} {site} }}"})
    command = shlex.split(re.search(r"```sh\nassay server start (.*)\n", PAGE)[1].replace("8700", str(back)))
    nginx = ("nginx", "-p", office.root, "-c", "nginx.conf", "-e", "stderr")
    with (
        RunningServer(office, *command, "--url", f"https://127.0.0.1:{front}") as server,
        subprocess.Popen(nginx) as proxy,
    ):
        try:
            wait_for(front)
            monkeypatch.setenv("ASSAY_SERVER", server.url)
            monkeypatch.setenv("ASSAY_TOKEN", server.token("--agent", "mason"))
            monkeypatch.setenv("SSL_CERT_FILE", str(office.root / "server.pem"))
            yield office
        finally:
            proxy.terminate()


def test_a_push_needs_a_trusted_server_a_client_certificate_and_a_token(frozen, office, monkeypatch):
    assert frozen.assay("ledger", "push").code == 3
    monkeypatch.setenv("ASSAY_CLIENT_CERT", str(office.root / "agent.pem"))
    assert frozen.assay("ledger", "push", "--json").json["sent"] == len(frozen.assay("log", "--json").json) > 0
    monkeypatch.setenv("ASSAY_TOKEN", "assay_wrong")
    assert "this needs a token" in frozen.assay("ledger", "push").err
    monkeypatch.setenv("SSL_CERT_FILE", str(office.root / "clients.pem"))
    assert "CERTIFICATE_VERIFY_FAILED" in frozen.assay("ledger", "push").err
