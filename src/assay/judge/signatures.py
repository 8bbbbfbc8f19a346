"""Makes and checks SSH signatures through ssh-keygen, so that passphrases, agents and hardware keys work."""

import base64
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

from assay.core.errors import AssayError


def sign(message: bytes, key: Path, namespace: str) -> bytes:
    if not key.is_file():
        raise AssayError(f"there is no key file at {key}", "name an SSH key, such as ~/.ssh/id_ed25519")
    with tempfile.TemporaryDirectory(prefix="assay-") as folder:
        # Signing a file leaves the terminal free for a passphrase.
        unsigned = Path(folder, "message")
        unsigned.write_bytes(message)
        process = _keygen("sign", "-n", namespace, "-f", str(key.absolute()), str(unsigned), stdin=None)
        if process.returncode:
            raise AssayError(f"cannot sign with {key}: {process.stderr.decode(errors='replace').strip()}")
        return base64.b64decode("".join(unsigned.with_suffix(".sig").read_text().splitlines()[1:-1]))


def signer_of(message: bytes, signature: bytes, signers: str | None, namespace: str) -> str | None:
    """Returns which of `signers` signed. With no list, returns the key's fingerprint, which proves no identity."""
    armour = "\n".join(textwrap.wrap(base64.b64encode(signature).decode(), 70))
    with tempfile.TemporaryDirectory(prefix="assay-") as folder:
        signed = Path(folder, "signature")
        listed = Path(folder, "signers")
        signed.write_bytes(f"-----BEGIN SSH SIGNATURE-----\n{armour}\n-----END SSH SIGNATURE-----\n".encode())
        if signers is None:
            process = _keygen("check-novalidate", "-n", namespace, "-s", str(signed), stdin=message)
            return None if process.returncode else process.stdout.decode().split()[-1]
        files = ("-f", str(listed), "-s", str(signed))
        # It names only the first line with the key, which may be for another use. So it gets one line at a time.
        for line in (line for line in signers.splitlines() if _has_a_key_of(line, signature)):
            listed.write_bytes(f"{line}\n".encode())
            for name in _keygen("find-principals", *files).stdout.decode(errors="replace").splitlines():
                if _keygen("verify", "-n", namespace, "-I", name, *files, stdin=message).returncode == 0:
                    return name
    return None


def _has_a_key_of(line: str, signature: bytes) -> bool:
    """A signature holds its public key, or a certificate with the key of its authority."""
    keys = re.findall(r"(?<!\S)AAAA(?:[\w+/]{4})+(?:[\w+/]{2}==|[\w+/]{3}=)?(?!\S)", line, re.ASCII)
    return any(base64.urlsafe_b64decode(key) in signature for key in keys)


def _keygen(*args: str, stdin: bytes | None = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *args], input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise AssayError("signatures need ssh-keygen, which is not installed", "install OpenSSH 8.2+") from None
