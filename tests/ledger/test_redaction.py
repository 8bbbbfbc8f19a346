import base64
import json
import random
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.project import redaction
from assay.project.redaction import MARK, hide_secrets, hide_secrets_in_json, learn, learn_from_files

TOKEN = "Jm4Xc9Rt2Wq7Bn5Ky8Hd3Vf6Lp1Zs0Ga"


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(redaction, "_known", {})
    monkeypatch.setattr(redaction, "_seen", set())
    monkeypatch.setattr(redaction, "_public", set())


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *((name, TOKEN, TOKEN) for name in ("STRIPE_KEY", "SMTPPASS", "SECRET_KEY_BASE", "AZURE_PAT", "npm_authToken")),
        *((name, "correct horse", "correct horse") for name in ("DB_PASS", "MYSQL_PWD", "PGPASSWORD", "APIKEY")),
        ("DB_PASSWORD", "hunter2", "hunter2"),
        ("DB_PASSWORD", 'qu"o\\te-ß9', 'qu"o\\te-ß9'),
        ("DATABASE_URL", "postgres://app:s%40fe-word@db/app", "s@fe-word"),
        ("REDIS_URL", "redis://:sesame99@cache", "sesame99"),
        ("SENTRY_DSN", f"https://{TOKEN}@sentry.example.com/1", TOKEN),
        ("WAREHOUSE", "Server=db;Uid=app;Pwd=sesame99;", "sesame99"),
        ("ALERT_WEBHOOK_URL", f"https://chat.example.com/in/{TOKEN}", TOKEN),
    ],
)
def test_a_variables_secret_is_hidden_in_text_and_in_json(name, value, secret):
    learn({name: value})
    assert hide_secrets(f"refused {secret}.") == f"refused {MARK}."
    assert json.loads(hide_secrets_in_json(json.dumps([secret], ensure_ascii=False).encode())) == [MARK]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/someone/project7"),
        ("OLDPWD", "/home/someone/project7"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-X4f8Qz1/agent.4021"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/usr/account1.json"),
        ("SORT_KEY", "created_at"),
        ("CACHE_KEY", "linux-9f2c41d7e8b35a60"),
        ("TOKEN_SOURCE", "security"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("MAX_TOKENS", "100000"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("DB_PASS", "test"),
        ("REPORT_OPTIONS", "order=desc sort_key=created_at"),
        ("ADMIN_PASSWORD", "inventory"),
        ("KEYBOARD_LAYOUT", "dvorak-2"),
        ("DATABASE_URL", "postgres://db.example.com:5432/app"),
    ],
)
def test_an_ordinary_value_stays(name, value):
    learn({name: value})
    assert hide_secrets(f"it is {value}.") == f"it is {value}."


def test_the_words_in_a_secret_stay_elsewhere():
    learn({"DB_PASSWORD": "production-database-Xk29fQ7z", "DB_PASS": "sunshine"})
    text = "the production database is down, said sunshines... data..."
    assert hide_secrets(text) == text


@pytest.mark.parametrize("user", ["", "a:", "al:", "ann:"])
def test_a_secret_is_hidden_in_base64(user):
    learn({"API_TOKEN": TOKEN})
    hidden = hide_secrets(base64.b64encode(f"{user}{TOKEN}".encode()).decode())
    assert MARK in hidden
    assert len(hidden.replace(MARK, "")) <= 12


def test_what_a_runner_leaves_of_a_secret_is_hidden():
    chance = random.Random(1)
    for _ in range(300):
        secret = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randrange(20, 60)))
        learn({"API_TOKEN": secret})
        head = chance.randrange(5, 13)
        tail = chance.randrange(5, 13)
        cut = chance.randrange(10, len(secret) - 9)
        assert hide_secrets(f"assert '{secret[:head]}...{secret[-tail:]}' == 1") == f"assert '{MARK}...{MARK}' == 1"
        assert hide_secrets(f"- {secret[:cut]}#{secret[cut:]}") == f"- {MARK}#{MARK}"


@pytest.mark.parametrize(
    "secret",
    [
        *(f"{prefix}{TOKEN}" for prefix in ("ghp_", "github_pat_", "glpat-", "sk-ant-", "sk_live_", "rk_test_", "hf_")),
        *(f"{prefix}{TOKEN}" for prefix in ("xoxb-", "npm_", "pypi-", "whsec_", "xapp-", "shpat_", "dop_v1_", "gsk_")),
        *(
            f"{prefix}{TOKEN}"
            for prefix in ("xai-", "ya29.", "SG.", "AIzaabc", "eyJhbGciOiJI.eyJzdWIiOiIx.", "Bearer ")
        ),
        *(f"{name}{TOKEN}" for name in ("password: ", "DB_PASS=", "--token ", "Authorization: Basic ")),
        *(f"{{'Authorization': '{scheme} {TOKEN}'}}" for scheme in ("Basic", "token")),
        *(
            f"{name}={TOKEN}"
            for name in ("STRIPE_KEY", "apikey", "X-Api-Key", "access_key", "private-key", "MYSQL_PWD")
        ),
        f"https://hooks.slack.com/services/T0/B0/{TOKEN}",
        f"https://app:{TOKEN}@example.com",
        "ghp_Jm4Xc9Rt...Lp1Zs0Ga",
        f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN}",
    ],
)
def test_a_well_known_shape_is_hidden(secret):
    hidden = hide_secrets(f"密钥{secret}" if secret.startswith("ghp") else f"with {secret}")
    assert "Jm4X" not in hidden
    assert "Zs0Ga" not in hidden


@pytest.mark.parametrize(
    "text",
    [
        "npm_config_user_agent is unset, and hf_hub_download_timeout too",
        "a sk-learn-compatible-estimator",
        "tests/test_token.py::test_refresh[token=expired]",
        "password: required",
        "write it as postgresql://USER:PASSWORD@HOST/DATABASE",
        "the bearer authentication scheme",
        "case_key=" + "9f2c41d7" * 8,
    ],
)
def test_ordinary_text_stays(text):
    assert hide_secrets(text) == text


def test_dotenv_files_as_people_write_them(tmp_path):
    lines = [
        "\ufeffexport A_TOKEN = first-secret # old",
        "B_PASS='second #secret'",
        'C_KEY="third9\nsecret8"',
        "D=plain",
    ]
    (tmp_path / ".env").write_text("\r\n".join(lines), encoding="utf-8", newline="")
    (tmp_path / ".env.example").write_text("E_TOKEN=put-yours-here")
    learn_from_files(tmp_path.iterdir())
    text = "first-secret, second #secret, third9\nsecret8, plain, put-yours-here"
    assert hide_secrets(text) == f"{MARK}, {MARK}, {MARK}, plain, put-yours-here"


@given(st.lists(st.text() | st.sampled_from([TOKEN, f"token={TOKEN}\\", "-----BEGIN PRIVATE KEY-----"])))
def test_json_stays_json_with_each_string_redacted(texts):
    learn({"API_TOKEN": TOKEN})
    data = json.dumps(texts, ensure_ascii=False).encode()
    assert json.loads(hide_secrets_in_json(data)) == list(map(hide_secrets, texts))


@pytest.mark.parametrize("unit", ["sk-", "token=", "ghp_a", "://a:", "Jm4Xc", TOKEN, "eyJ-", "sk-a...", "_key "])
def test_time_grows_with_the_text(unit):
    learn({"API_TOKEN": TOKEN})
    started = time.process_time()
    hide_secrets(unit * (200_000 // len(unit)))
    assert time.process_time() - started < 3
