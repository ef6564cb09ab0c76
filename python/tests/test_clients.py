"""`serve` with the real clients, and targets behind TLS."""

import json
import ssl
from pathlib import Path

import inspect_ai
import openai
import pytest
import trustme
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import choice
from inspect_ai.solver import multiple_choice

RESOLVED = "Sally put the ball in the basket and left. Anne moved the ball to the box. Where will Sally look for it?"
UNRESOLVED = "Why is the sky blue?"


def ask(url, prompt):
    client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)
    reply = client.chat.completions.create(model="tomc", messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content


def test_openais_client_reads_each_protocol(serve):
    client = openai.OpenAI(base_url=serve(), api_key="unused")
    assert client.completions.create(model="tomc", prompt=RESOLVED).choices[0].text == "basket"
    chunks = client.completions.create(model="tomc", prompt=RESOLVED, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == "basket"
    assert client.responses.create(model="tomc", input=RESOLVED).output_text == "basket"
    with client.responses.stream(model="tomc", input=RESOLVED) as stream:
        assert stream.get_final_response().output_text == "basket"


@pytest.mark.parametrize("name", ["openai-api/tomc/tomc", "openai/tomc"])
def test_inspect_scores_the_rules_answers(serve, name):
    sample = Sample(input=RESOLVED, choices=["box", "basket"], target="B")
    task = inspect_ai.Task(dataset=[sample], solver=multiple_choice(), scorer=choice())
    [log] = inspect_ai.eval(task, model=get_model(name, base_url=serve(), api_key="unused"), display="none")
    assert log.results.scores[0].metrics["accuracy"].value == 1


def test_a_certificate_is_trusted_once_ssl_cert_file_names_its_authority(target, command, serve, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("authority.pem")
    target.socket = context.wrap_socket(target.socket, server_side=True)
    Path("items.jsonl").write_text(json.dumps({"story": "It rains.", "question": UNRESOLVED}))
    model = ["--model", "small", "--base-url", target.url.replace("http", "https"), "--retries", "0"]

    assert "certificate" in command("solve", "items.jsonl", *model).stdout
    with pytest.raises(openai.InternalServerError, match="certificate"):
        ask(serve(*model), UNRESOLVED)
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    assert json.loads(command("solve", "items.jsonl", *model).stdout)["status"] == "model"
    assert ask(serve(*model), UNRESOLVED) == "A"
