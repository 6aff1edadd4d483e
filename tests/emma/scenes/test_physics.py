import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.scenes.radio import physics, receiver, room
from emma.scenes.radio.draws import Draws

angles = st.floats(-60, 60).map(lambda degrees: np.radians([degrees]))
distances = st.floats(3, 14).map(lambda metres: np.array([metres]))


def clear_field(angle, distance, clock=None):
    paths = room.direct_path(angle, distance, np.zeros(1))
    return receiver.channel(paths, distance if clock is None else clock)


@given(angles, distances)
def test_every_antenna_sees_the_textbook_free_space_loss(angle, distance):
    loss_db = -20 * np.log10(np.abs(clear_field(angle, distance)))
    in_km_and_mhz = 32.448 + 20 * np.log10(distance / 1000) + 20 * np.log10(3500)
    np.testing.assert_allclose(loss_db, in_km_and_mhz.item(), atol=0.001)


@given(angles)
def test_array_phase_follows_the_exact_distance_to_each_antenna(angle):
    antenna_y = np.arange(physics.ANTENNAS) * physics.WAVELENGTH / 2
    lengths = np.hypot(1e6 * np.cos(angle), 1e6 * np.sin(angle) - antenna_y)
    exact = np.exp(-2j * np.pi * (lengths - lengths[0]) / physics.WAVELENGTH)
    field = clear_field(angle, np.array([5.0]))[0, 0, 0]
    np.testing.assert_allclose(field / field[0], exact, atol=1e-4)


@pytest.mark.parametrize(("beam", "delay"), [(2, 0), (7, 3), (12, 6)])
def test_a_lone_path_puts_its_power_in_its_own_beam_and_delay(beam, delay):
    angle, distance = np.arcsin(receiver.BEAM_SINES[[beam]]), np.array([10.0])
    field = clear_field(angle, distance, distance - delay * 2.99792458) + np.complex64(1e-9)
    powers = dict(zip(receiver.FEATURES, receiver.report(field)[0], strict=True))
    loudest = {name for name, dbm in powers.items() if dbm > -64}
    assert loudest == {f"v{beam:02}", f"h{beam:02}", f"delay{delay}"}
    assert [powers[name] for name in loudest] == pytest.approx([-63.3] * 3)


@given(st.floats(1.1, 9), st.floats(0.01, 1.55))
def test_reflection_agrees_with_fresnels_sine_and_tangent_laws(permittivity, incidence):
    refraction = np.arcsin(np.sin(incidence) / np.sqrt(permittivity))
    te = -np.sin(incidence - refraction) / np.sin(incidence + refraction)
    tm = np.tan(incidence - refraction) / np.tan(incidence + refraction)
    np.testing.assert_allclose(
        physics.fresnel(np.array(permittivity), np.cos(incidence)), [te, tm], atol=1e-9
    )


def test_nothing_horizontal_is_reflected_at_brewsters_angle():
    _, tm = physics.fresnel(np.array(5.24), np.cos(np.arctan(np.sqrt(5.24))))
    assert tm == pytest.approx(0, abs=1e-12)


@given(st.floats(0.1, 1))
def test_metal_reflects_everything_and_wood_least(cosine):
    wood, concrete, metal = (
        np.abs(physics.fresnel(np.array(physics.permittivity(name)), np.array(cosine)))
        for name in ("wood", "concrete", "metal")
    )
    assert metal == pytest.approx([1, 1], abs=0.01)
    assert wood[0] < concrete[0] < metal[0] <= 1


@given(angles, distances, st.binary(min_size=1, max_size=4))
def test_the_echo_takes_the_shortest_way_by_the_wall(angle, distance, key):
    wall_y = room.place_wall(angle, distance, Draws(key, 1))
    echo = room.wall_path(angle, distance, wall_y, np.array([physics.permittivity("metal")]))
    x, y = distance * np.cos(angle), distance * np.sin(angle)
    bounce = np.linspace(0, x.item(), 20_001)
    lengths = np.hypot(bounce, wall_y) + np.hypot(x - bounce, y - wall_y)
    assert echo.lengths.item() == pytest.approx(lengths.min())
    arrival = wall_y / np.hypot(bounce[lengths.argmin()], wall_y)
    assert echo.sines.item() == pytest.approx(arrival.item(), abs=1e-3)
    friis = 0.085655 / (4 * np.pi * lengths.min())
    np.testing.assert_allclose(np.abs(echo.gains), friis, rtol=0.01)


def test_noise_is_circular_and_gaussian_with_unit_power():
    noise = Draws(b"key", 100_000).gaussian("noise")
    moments = [noise.mean(), (noise**2).mean(), (abs(noise) ** 2).mean(), (abs(noise) ** 4).mean()]
    assert moments == pytest.approx([0, 0, 1, 2], abs=0.04)
