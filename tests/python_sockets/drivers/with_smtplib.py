import hashlib
import smtplib
import ssl
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import make_msgid


def main(port, password, tls):
    message = EmailMessage(SMTP)
    message["From"], message["To"], message["Message-ID"] = "a@example.com", "b@example.com", make_msgid()
    assert not message["Message-ID"].defects
    message.set_content("Grüße\n.\nA line with only a dot.", cte="quoted-printable")
    message.add_attachment(bytes(range(256)) * 20, "application", "octet-stream", filename="bytes.bin")
    context = ssl.create_default_context()
    with smtplib.SMTP_SSL("127.0.0.1", port, context=context) if tls else smtplib.SMTP("127.0.0.1", port) as client:
        if not tls:
            client.starttls(context=context)
        try:
            client.login("stepbox", "wrong")
        except smtplib.SMTPAuthenticationError as error:
            refusal = error.smtp_code
        client.login("stepbox", password)
        assert client.send_message(message) == {}
        text = message.as_bytes()
        assert client.data(text) == (250, b"queued " + hashlib.sha256(text).hexdigest().encode())
    return refusal
