"""Drives a headless Chromium through its DevTools pipe."""

import itertools
import json
import os
import shutil
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """headless remote-debugging-pipe disable-gpu disable-quic no-first-run disable-sync
    disable-background-networking disable-component-update disable-back-forward-cache"""


class Browser:
    def __init__(self, profile):
        flags = [*FLAGS.split(), f"user-data-dir={profile}", *["no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM]
        command += [*(f"--{flag}" for flag in flags), "about:blank"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers, self._unread, self._events, self._session = itertools.count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def close(self):
        self._process.communicate(timeout=60)  # It leaves when its pipe closes.

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has stopped."
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        self._events.append(message.get("method"))
        return message

    def _navigate(self, method, **params):
        self._events.clear()
        self.call(method, **params)
        while not {"Page.loadEventFired", "Page.navigatedWithinDocument"} & {*self._events}:
            self._receive()
        self.run(SETTLED)

    def open(self, path, width=1280):
        size = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self._navigate("Page.navigate", url=path.as_uri())

    def back(self):
        history = self.call("Page.getNavigationHistory")
        earlier = history["entries"][history["currentIndex"] - 1]
        self._navigate("Page.navigateToHistoryEntry", entryId=earlier["id"])

    def run(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="one.innerText"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((one) => {expression})")

    def click(self, selector, index=0):
        self.run(f"document.querySelectorAll({selector!r})[{index}].click()")

    def type(self, selector, text):
        self.run(f"document.querySelector({selector!r}).select()")
        self.call("Input.insertText", text=text)


SETTLED = """new Promise((done) => {
  const wait = () => document.readyState === "complete" ? setTimeout(done) : setTimeout(wait, 10);
  wait();
})"""
