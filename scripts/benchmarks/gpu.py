"""Cohorts on one GPU against a Trainer per trial on cuDNN's LSTM, and against four CPU cores"""

from functools import partial

from benchmarks.processes import header, measure, row, seconds
from benchmarks.workloads import Work, candidates, cohort, trainer_per_trial

# The model, the number of candidates, and what differs from the usual work.
COHORTS = {
    "`lstm`": ("lstm", 256, {}),
    "`lstm`, 16 candidates": ("lstm", 16, {}),
    "`lstm`, lookback 168": ("lstm", 256, {"lookback": 168}),
    "`lstm`, two layers": ("lstm", 256, {"layers": 2}),
    "`clstm`": ("clstm", 256, {}),
    "`oif_elman`": ("oif_elman", 256, {}),
    "`mlp`": ("mlp", 256, {}),
    "`rsdsae`": ("rsdsae", 256, {}),
}
# Width, examples and steps.
SEQUENCES = [(32, 32, 128), (96, 32, 128), (96, 512, 128), (256, 256, 365)]


def cohorts():
    found = {}
    for name, (model, count, changes) in COHORTS.items():
        work = Work(candidates(count), device="cuda", **changes)
        peer = "nn.LSTM" if "lstm" in model else model
        found[name] = [
            cohort(work, model),
            trainer_per_trial(work._replace(widths=candidates(2), epochs=2), peer),
            cohort(work._replace(widths=candidates(16), device="cpu"), model),
        ]
    return found


def sequence(width, examples, steps, inputs=32):
    """Seconds for the outputs and gradients of one LSTM, with a loss at every step: ours and cuDNN's."""
    import torch

    from gaugecast.models.lstm import LSTM
    from gaugecast.models.network import Shape
    from gaugecast.training.gpu.scans import scan

    ours, theirs = LSTM(Shape(steps, inputs, 1), width), torch.nn.LSTM(inputs, width).cuda()
    ours.initialise(torch.default_generator)
    values = torch.randn(steps, examples, inputs, device="cuda")

    def ten_times(forward):
        for _ in range(10):
            forward(values)[0].square().mean().backward()
        torch.cuda.synchronize()

    return [seconds(partial(ten_times, each), 4) / 10 for each in (partial(scan, ours.cuda()), theirs)]


def sequences():
    return [sequence(*sizes) for sizes in SEQUENCES]


def report():
    header("Cohort", "Microseconds per gradient step", "Speed-up over a Trainer per trial", "Over four cores")
    for name, (ours, *others) in measure(cohorts, cores=4).items():
        row(name, ours * 1e6, *(each / ours for each in others))
    print()
    header("Width, examples and steps of one LSTM", "Milliseconds", "Speed-up over cuDNN")
    for sizes, (ours, theirs) in zip(SEQUENCES, measure(sequences, cores=4), strict=True):
        row(", ".join(map(str, sizes)), ours * 1e3, theirs / ours)
