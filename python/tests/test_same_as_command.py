"""The module and the command take the same options, and give the same answers."""

import ast
import datetime
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, TUNING, WORKUNITS, command, command_json, samples

import multibeam as mb
from multibeam import _native

TUNING_FLAGS = ["--rate", "8k", "--center", "1420M"]
SKY = [(1000, 0.5, 30), (-2500, 0, 60), (3000, -1.5, 20)]


def flags_of(subcommand):
    flags = re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command(subcommand, "-h"), re.MULTILINE)
    return {flag.replace("-", "_") for flag in flags} - {"json", "verbose", "help"}


def keywords_of(*calls):
    return {name for call in calls for name, _ in _native.keywords(call)}


def typed_keywords(name):
    stub = ast.parse(Path(mb.__file__).with_name("_options.pyi").read_text())
    found = [node for node in stub.body if isinstance(node, ast.ClassDef) and node.name == name]
    own = {field.target.id for node in found for field in node.body}
    return own.union(*(typed_keywords(base.id) for node in found for base in node.bases))


def test_every_flag_is_a_keyword_with_a_type_and_a_help():
    assert flags_of("tones") == keywords_of("tones") == typed_keywords("ToneOptions")
    assert flags_of("run") == keywords_of("run")
    assert (
        flags_of("run") | flags_of("split") - {"dry_run"} == keywords_of("run", "cut") == typed_keywords("RunOptions")
    )
    assert flags_of("report") - {"output"} == keywords_of("report") == typed_keywords("ReportOptions")
    assert flags_of("report") - {"output", "format", "candidates", "pictures"} == typed_keywords("ListOptions")
    assert keywords_of("list") == typed_keywords("ListOptions")
    assert flags_of("collect") - {"output", "workunit_id", "workunit_error"} == keywords_of("collect")
    assert "max_drift: The fastest drift to search for, up or down, in Hz/s [default: 4]" in mb.tones.__doc__
    assert not any("--" in call.__doc__ for call in (mb.tones, mb.run, mb.Catalogue.report))


TONE_OPTIONS = [
    ({}, ""),
    ({"max_drift": 1, "min_drift": 0.1}, "--max-drift 1 --min-drift 0.1"),
    ({"resolution": 2, "integration": 10, "max_width": "4Hz"}, "--resolution 2 --integration 10 --max-width 4"),
    ({"false_alarms": 1e-7, "sefd": 10, "distance": "7.7pc"}, "--false-alarms 1e-7 --sefd 10 --distance 7.7pc"),
    ({"mask": (1420.0009e6, 1420.0011e6)}, "--mask 1420.0009M-1420.0011M"),
    (
        {"mask": [("1420.0009M", "1420.0011M"), "1419.997M-1419.998M"]},
        "--mask 1420.0009M-1420.0011M --mask 1419.997M-1419.998M",
    ),
    ({"frequencies": [1420e6, 1420.002e6], "times": (1e-5, 15)}, "--frequencies 1420M-1420.002M --times 0.00001-15"),
    ({"shard": (0, 1), "channels": range(1), "polarisation": 0}, "--shard 0/1 --channels 0 --polarisation 0"),
    ({"mirrored": True, "high_bits_first": False, "format": "cf32"}, "--mirrored --format cf32"),
    ({"start": datetime.datetime(2024, 5, 1, 12)}, "--start 2024-05-01T12:00:00Z"),
    ({"start": 60431.5, "threads": 1, "simd": "baseline"}, "--start 60431.5 --threads 1 --simd baseline"),
    ({"inject": mb.InjectedTone(offset=-700, drift=-0.3, cn0=9)}, "--inject tone:offset=-700,drift=-0.3,cn0=9"),
    (
        {"inject": [mb.Population(count=6, cn0=(2, 9), steps=2, drift=(-1, 1)), "tone:cn0=8"]},
        "--inject tones:count=6,cn0=2..9,steps=2,drift=-1..1 --inject tone:cn0=8",
    ),
    ({"backend": "opencl", "device": 0, "portable": True}, "--backend opencl --device 0 --portable"),
]


@pytest.mark.parametrize("options, flags", TONE_OPTIONS, ids=[flags for _, flags in TONE_OPTIONS])
def test_a_tone_search_gives_the_commands_json(options, flags):
    samples(*SKY).tofile("sky.cf32")
    found = mb.tones("sky.cf32", **TUNING, **options)
    assert [found.to_dict()] == command_json("tones", "sky.cf32", *TUNING_FLAGS, *flags.split())
    assert found.hits


def test_an_array_gives_the_hits_of_its_file():
    sky = samples(*SKY)
    sky.tofile("sky.cf32")
    [printed] = command_json("tones", "sky.cf32", *TUNING_FLAGS)
    assert [hit.to_dict() for hit in mb.tones(sky, **TUNING).hits] == printed["hits"]
    assert len(printed["hits"]) == len(SKY)


def test_a_dry_run_forecasts_what_the_command_does():
    samples().tofile("sky.cf32")
    forecast = mb.tones("sky.cf32", **TUNING, dry_run=True, output="sky.db")
    [printed] = command_json("tones", "sky.cf32", *TUNING_FLAGS, "--dry-run")
    assert forecast.to_dict() | {"seconds": 0} == printed | {"seconds": 0}
    assert "memory_bytes" in repr(forecast) and not hasattr(forecast, "hits") and not Path("sky.db").exists()


RUN_OPTIONS = [
    ({}, ""),
    ({"chirp_limits": (1, 2), "dense": True}, "--chirp-limits 1,2 --dense"),
    ({"max_icfft": 40, "checkpoint": "state", "checkpoint_period": 0}, "--max-icfft 40"),
    ({"survey": True, "min_drift": 0.5, "chirp_limits": "2,2"}, "--survey --min-drift 0.5 --chirp-limits 2,2"),
    ({"backend": "opencl", "max_icfft": 10}, "--backend opencl --max-icfft 10"),
]


@pytest.mark.parametrize("options, flags", RUN_OPTIONS, ids=[flags for _, flags in RUN_OPTIONS])
def test_a_result_has_the_commands_bytes(options, flags):
    result = mb.run(WORKUNITS / "demo.wu", **options)
    assert list(Path().iterdir()) == []
    result.write("ours.result")
    [printed] = command_json("run", WORKUNITS / "demo.wu", "-o", "theirs.result", *flags.split())
    assert Path("ours.result").read_bytes() == result.to_bytes() == Path("theirs.result").read_bytes()
    varying = {"seconds": 0, "result": None}
    assert result.to_dict() | varying == printed | varying


def test_samples_give_the_results_of_split_and_run():
    sky = samples((1000, 0.5, 300), seconds=8)
    sky.tofile("sky.cf32")
    command("split", "sky.cf32", *TUNING_FLAGS, "-o", "workunits", "--subbands", "2", "--bits", "8")
    command("run", "workunits", "-o", "theirs", "--survey", "--chirp-limits", "1,1")
    result = mb.run(sky, **TUNING, name="sky", subbands=2, bits=8, survey=True, chirp_limits=(1, 1))
    result.write("ours")
    ours = {path.name: path.read_bytes() for path in Path("ours").glob("*.result")}
    assert ours == {path.name: path.read_bytes() for path in Path("theirs").glob("*.result")}
    assert len(ours) == len(result.searches) == 4
    strongest = result.to_pandas().sort_values("peak_power").iloc[-1]
    assert strongest.freq_hz == pytest.approx(1420.001e6, abs=1)


def test_a_batch_with_an_output_skips_what_is_done():
    Path("batch").mkdir()
    for name in ("quiet", "demo"):
        shutil.copy(WORKUNITS / f"{name}.wu", "batch")
    options = {"output": "results", "max_icfft": 5}
    assert [own.skipped for own in mb.run("batch", shard="1/2", **options).searches] == [False]
    assert [own.skipped for own in mb.run("batch", **options).searches] == [False, True]
    assert [own.skipped for own in mb.run("batch", force=True, **options).searches] == [False, False]
    from_bytes = mb.run((WORKUNITS / "demo.wu").read_bytes(), max_icfft=5)
    assert from_bytes.to_bytes() == Path("results/demo.result").read_bytes()


LIST_OPTIONS = [
    ({}, ""),
    ({"kind": ["tone", "spike"], "bests": True, "min_strength": 1.1}, "--kind tone,spike --bests --min-strength 1.1"),
    ({"frequencies": (1420e6, 1420.002e6), "scan": "A1"}, "--frequencies 1420M-1420.002M --scan A1"),
    ({"off_target": False, "target": ["A"], "mark": "none"}, "--off-target no --target A --mark none"),
    ({"min_drift": 0.2, "max_drift": 1, "predict": 60431.6}, "--min-drift 0.2 --max-drift 1 --predict 60431.6"),
    ({"site": (-33, 148.3), "beam_width": 5, "off_tolerance": 9}, "--site=-33,148.3 --beam-width 5 --off-tolerance 9"),
]


@pytest.mark.filterwarnings("ignore:a prediction")
def test_a_catalogue_lists_what_the_commands_does():
    catalogue = mb.Catalogue("ours.db")
    for index, scan in enumerate(["A1", "B", "A2"]):
        samples(*SKY[scan == "B" :], start_s=30 * index, seed=index).tofile(f"{scan}.cf32")
        start = f"2024-05-01T12:0{index // 2}:{index % 2 * 30:02}Z"
        pointing = (5.5, -5 + (scan == "B"))
        facts = {"target": scan[0], "start": start, "pointing": pointing, "site": "GBT", "beam_width": 0.2}
        catalogue.add(mb.tones(f"{scan}.cf32", **TUNING, **facts))
        flags = f"--target {scan[0]} --start {start} --pointing 5.5,{pointing[1]} --site GBT --beam-width 0.2"
        command("tones", f"{scan}.cf32", "-o", "theirs.db", *TUNING_FLAGS, *flags.split())
    catalogue.add(WORKUNITS / "demo.result")
    command("collect", WORKUNITS / "demo.result", "-o", "theirs.db")

    for options, flags in LIST_OPTIONS:
        [candidates] = command_json("report", "theirs.db", "--candidates", *flags.split())
        assert [row.to_dict() for row in catalogue.candidates(**options)] == candidates != [], flags
        if "predict" not in options:
            [hits] = command_json("report", "theirs.db", *flags.split())
            assert [row.to_dict() for row in catalogue.hits(**options)] == hits != [], flags
    catalogue.report("ours.txt", format="json", candidates=True)
    assert [json.loads(Path("ours.txt").read_text())] == command_json("report", "theirs.db", "--candidates")


def test_the_command_has_its_exit_status_and_can_start_itself():
    ran = subprocess.run([COMMAND, "run", "missing.wu"], capture_output=True, text=True)
    assert ran.returncode == 2 and "missing.wu" in ran.stderr
    [timed] = command_json("bench", WORKUNITS / "quiet.wu", "--runs", "1", "--max-icfft", "3")
    assert timed["timings"][0]["seconds"] > 0
    assert command("--version").split() == ["multibeam", mb.__version__]
