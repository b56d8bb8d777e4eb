"""Cameras on loopback. Each repeats its frames to every client, 25 times a second."""

import base64
import itertools
import socketserver
import struct
import threading
import time
from contextlib import suppress

RATE = 25


class Camera(socketserver.ThreadingTCPServer):
    """`state` is "on", "off", which closes connections, or "silent", which keeps them open."""

    daemon_threads = True

    def __init__(self, handler, frames, login=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.frames, self.login, self.state = frames, login, "on"
        user = f"{login}@" if login else ""
        self.url = f"{handler.scheme}://{user}127.0.0.1:{self.server_address[1]}/{handler.path}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.state = "off"
        self.shutdown()
        self.server_close()


class Client(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            if self.server.state != "off":
                self.converse()

    def read_request(self):
        """Its method and headers. The method is empty once the client has gone."""
        first, *lines = [*iter(lambda: self.rfile.readline().decode().strip(), "")] or [""]
        return first.partition(" ")[0], dict(line.split(": ", 1) for line in lines)

    def paced_frames(self):
        start = time.monotonic()
        for number, frame in enumerate(itertools.cycle(self.server.frames)):
            time.sleep(max(0, start + number / RATE - time.monotonic()))
            if self.server.state == "off":
                return
            if self.server.state == "on":
                yield number, frame


class Mjpeg(Client):
    """Its frames are JPEG files."""

    scheme, path = "http", "video.mjpg"

    def converse(self):
        self.read_request()
        kind = b"multipart/x-mixed-replace; boundary=frame"
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % kind)
        for _, jpeg in self.paced_frames():
            part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
            self.wfile.write(part % (len(jpeg), jpeg))


class Rtsp(Client):
    """Its frames are H.264 key frames in Annex B, with units of under 64 KB. RTP goes over TCP."""

    scheme, path = "rtsp", "stream"
    DESCRIPTION = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"

    def converse(self):
        login = self.server.login
        wanted = login and "Basic " + base64.b64encode(login.encode()).decode()
        method = None
        while method != "PLAY":
            method, headers = self.read_request()
            if not method:
                return
            status, body = "200 OK", self.DESCRIPTION if method == "DESCRIBE" else ""
            if headers.get("Authorization") != wanted:
                status, body = '401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"', ""
            self.wfile.write(
                f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\nSession: 1\r\n"
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
        self.play()

    def play(self):
        sequence = itertools.count()
        for number, frame in self.paced_frames():
            units = [unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]]
            for unit in units:
                marker = 0x80 * (unit is units[-1])
                fields = (0x80, 96 | marker, next(sequence) % 65536, number * 90000 // RATE, 1)
                packet = struct.pack(">BBHII", *fields) + unit
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
