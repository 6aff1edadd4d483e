"""A real SMTP server on loopback, which delivers, refuses or hangs as a test tells it to."""

import asyncio
import socket
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self, port):
        self.port, self.messages, self.greetings = port, [], 0
        self.hangs, self.refuses, self.calls_it_spam = False, set(), False

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        self.greetings += 1
        while self.hangs:
            await asyncio.sleep(0.02)
        session.host_name = hostname
        return responses

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuses:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = message_from_bytes(envelope.content, policy=policy.default)
        if self.calls_it_spam:
            return f"554 Spam: {' '.join(message.get_content().split())}"
        self.messages.append(message)
        return "250 OK"

    def addresses(self):
        return sorted(message["To"] for message in self.messages)


@contextmanager
def mail_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        mailbox = Mailbox(probe.getsockname()[1])
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
