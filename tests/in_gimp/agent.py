"""Runs inside GIMP, and lends its Python objects to the tests outside (see gimp_driver.py)."""

import builtins
import os
import subprocess
import traceback
from multiprocessing.connection import Client
from types import SimpleNamespace

from gi.repository import Babl, Gegl, Gimp, Gio

PLAIN = (type(None), bool, int, float, str, bytes)
objects = [SimpleNamespace(Babl=Babl, Gegl=Gegl, Gimp=Gimp, Gio=Gio, subprocess=subprocess, builtins=builtins)]


def lend(value):
    if type(value) in PLAIN:
        return value
    if isinstance(value, int):  # an enum
        return int(value)
    if isinstance(value, list | tuple):
        return [lend(item) for item in value]
    number = next((number for number, known in enumerate(objects) if known is value), len(objects))
    if number == len(objects):
        objects.append(value)
    return {"object": number}


def take_back(value):
    if isinstance(value, dict):
        return objects[value["object"]]
    return [take_back(item) for item in value] if isinstance(value, list) else value


with Client(os.environ["SUPER_TEST_SOCKET"]) as tests:
    while request := tests.recv():
        target, name, arguments = take_back(request)
        try:
            tests.send((True, lend(getattr(target, name) if arguments is None else target(*arguments))))
        except Exception:
            tests.send((False, traceback.format_exc()))
