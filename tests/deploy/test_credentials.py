import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("credentials")  # which skips without OpenSSL
SCRIPT = Path(__file__).parents[2] / "deploy/credentials.sh"


def make(*arguments):
    return subprocess.run([SCRIPT, *arguments], capture_output=True, text=True)


def verifies(folder, service, *checks):
    command = ["openssl", "verify", "-x509_strict", "-CAfile", "orchestrator/ca.crt", *checks, f"{service}/tls.crt"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_orchestrator_may_call_a_worker(credentials):
    for service in "orchestrator", "diffusion", "physics":
        assert verifies(credentials, service, "-purpose", "sslserver", "-verify_hostname", service)
        assert verifies(credentials, service, "-purpose", "sslclient") == (service == "orchestrator")
        assert verifies(credentials, service, "-verify_hostname", "localhost") == (service == "orchestrator")


def test_a_second_run_renews_the_certificates_and_keeps_the_rest(tmp_path):
    folder = tmp_path / "my credentials"
    make(folder, "motion.example.com", "192.0.2.7").check_returncode()
    with (folder / "orchestrator/tokens").open("a") as tokens:
        print("the-token-of-another-team", file=tokens)
    before = contents(folder)
    make(folder).check_returncode()
    changed = {name for name, data in contents(folder).items() if data != before.get(name)}
    assert changed == {"orchestrator/tls.crt", "diffusion/tls.crt", "physics/tls.crt"}
    assert verifies(folder, "orchestrator", "-verify_hostname", "motion.example.com", "-verify_ip", "192.0.2.7")


def test_the_files_are_private_and_git_leaves_them_out(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    make(tmp_path / "keys").check_returncode()
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "keys").rglob("*")} == {0}
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "names").write_text("mine")
    result = make(tmp_path)
    assert result.returncode == 2 and "holds other files" in result.stderr
    assert contents(tmp_path) == {"names": b"mine"}


@pytest.mark.parametrize("name", ["host:50051", "a,DNS:b", "a\nb", "", "300.1.1.1"])
def test_a_bad_name_is_refused_before_anything_is_written(tmp_path, name):
    result = make(tmp_path / "keys", name)
    assert result.returncode == 2 and "is not a host name" in result.stderr
    assert not (tmp_path / "keys").exists()
