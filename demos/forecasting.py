"""Forecasting: tomorrow's flights out of New York, from the days before."""

from pathlib import Path

import numpy as np
from lesson import panels, save

import nn

flights = np.loadtxt(Path(__file__).with_name("flights.csv"), delimiter=",", usecols=1)
CENTRE, SCALE, TEST = 920, 100, 70  # the last ten weeks are held out

# Each row is 28 days and then the day to predict.
windows = np.lib.stride_tricks.sliding_window_view((flights - CENTRE) / SCALE, 29)
past, future = windows[:-TEST], windows[-TEST:]
truth = flights[-TEST:]


def forecast(days, loss):
    model = nn.Linear(days, 1)
    options = {"epochs": 1500, "schedule": lambda epoch: 0.05 * 0.996**epoch, "progress": False}
    nn.fit(model, past[:, -1 - days : -1], past[:, -1], loss=loss, **options)
    return CENTRE + SCALE * model.predict(future[:, -1 - days : -1]).ravel()


forecasts = {
    "same as yesterday": flights[-TEST - 1 : -1],
    "same as last week": flights[-TEST - 7 : -7],
}
for days in (1, 7, 28):
    for loss in (nn.mse, nn.mae):
        forecasts[f"{days} day{'s' * (days > 1)}, {loss.__name__}"] = forecast(days, loss)

errors = {name: np.abs(guess - truth) for name, guess in forecasts.items()}
print(f"Flights missed on a held-out day\n{'':20}{'median':>8}{'mean':>8}{'worst':>8}")
for name, error in errors.items():
    print(f"{name:20}{np.median(error):8.0f}{error.mean():8.0f}{error.max():8.0f}")
print("From 7 days it learns, in effect, 'same as last week'; 28 days add little to that.")
print("mse bends towards the holidays. mae ignores them, and is closer on an ordinary day.")
print("Nothing here foresees Thanksgiving.")

for ax, name in zip(panels(3), ["1 day, mse", "7 days, mse", "7 days, mae"], strict=True):
    ax.plot(truth, color="grey", label="real")
    ax.plot(forecasts[name], "--", label="forecast")
    ax.set(title=name, xlabel="day, from 23 October 2013", ylabel="flights")
    ax.legend(loc="lower left")
save("forecasting.png")
