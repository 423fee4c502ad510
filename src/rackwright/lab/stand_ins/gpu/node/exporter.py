"""A stand-in for DCGM's exporter, with three of its default metrics."""

from http.server import BaseHTTPRequestHandler, HTTPServer

from . import driver


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            gpus = [(index, gpu) for index, gpu in enumerate(driver.gpus()) if not gpu.get("lost")]
        except driver.RefusalError as refusal:
            self.send_error(500, str(refusal))
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        for index, gpu in gpus:
            is_busy = bool(gpu.get("job"))
            values = {"GPU_UTIL": 100 * is_busy, "GPU_TEMP": 93 if gpu.get("hot") else 31}
            for name, value in (values | {"POWER_USAGE": 700 if is_busy else 70}).items():
                self.wfile.write(f'DCGM_FI_DEV_{name}{{gpu="{index}",UUID="{gpu["uuid"]}"}} {value}\n'.encode())

    def log_message(self, *_: object, **__: object) -> None:
        pass


def serve() -> str:
    HTTPServer(("", 9400), _Handler).serve_forever()
    return ""
