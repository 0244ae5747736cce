"""What `patches.py` relies on in Genesis's private parts. A failure here means that Genesis has changed them."""

import inspect

import numpy as np
import psutil
import pytest

from aisle_bridge.sim.engines.genesis import patches


@pytest.fixture
def engine(desk):
    desk.reset({0: 0})
    for _ in range(5):
        desk.step()
    return desk.physics.engine


def test_a_parsed_model_keeps_its_links_masses_and_armatures(desk, engine):
    mj, solver = desk.physics.model.mj, engine.scene.rigid_solver
    assert [link.name for link in solver.links] == [mj.body(index).name for index in range(mj.nbody)]
    assert [float(link.get_mass()) for link in solver.links[1:]] == pytest.approx(mj.body_mass[1:], rel=1e-6)
    assert solver.get_dofs_armature().numpy()[0] == pytest.approx(mj.dof_armature)


def test_the_solver_still_asks_for_the_bound_that_is_replaced(engine):
    assert "self._jacobi_mass_spread_bound()" in inspect.getsource(type(engine.scene.rigid_solver))


def test_a_view_is_the_solvers_own_memory(engine):
    solver = engine.scene.rigid_solver
    assert (patches.view(solver.qpos) == solver.get_qpos().numpy()).all()
    patches.view(solver.dyn_info.dofs.damping)[0, 2] = 123
    assert solver.get_dofs_damping()[0, 2] == 123


def test_repeated_launches_give_the_bits_of_genesiss_own_step(desk, engine):
    def after(step):
        desk.reset({0: 0})
        desk.show(desk.state() + np.eye(1, 44, 11) * 0.05)
        desk.step()
        states = []
        for _ in range(60):  # a box falls back onto its board, and the motors keep their first efforts
            step()
            states.append(engine.scene.rigid_solver.get_qpos().numpy().copy())
        return np.array(states)

    ours = after(engine.stepper)
    assert len(engine.stepper.launches) == 7 and np.ptp(ours[..., 9:], axis=0).max() > 0.01
    assert (ours == after(engine.scene.step)).all()


def test_contacts_take_the_larger_friction_and_lose_its_rank(desk, engine):
    state = engine.scene.rigid_solver.collider.collider_state
    used = patches.view(state.contact_sort_idx)[0, : patches.view(state.n_contacts)[0]]
    assert patches.view(state.contact_data.friction)[0, used] == pytest.approx(np.full(20, 0.8), abs=1e-5)


def test_the_error_flags_are_those_that_genesis_checks(desk, engine):
    flags = patches.error_flags(engine.scene)
    assert not flags.any()
    flags[0] = 1
    assert engine.scene.get_error_envs_mask().all()
    desk.reset({0: 0})
    assert not flags.any()


def test_a_large_array_is_zero_and_takes_memory_only_where_it_is_written(desk):
    import quadrants as qd

    for _ in range(2):  # the second one may get the memory of the first
        before = psutil.Process().memory_info().rss
        with patches.untouched_zeros():
            array = qd.ndarray(qd.f32, (5001, 10_003))
        values = array.to_numpy(copy=False)
        assert values.shape == (5001, 10_003) and not values.any()
        assert psutil.Process().memory_info().rss - before < values.nbytes / 4
        array.fill(1)
        del array, values


def test_releasing_zeros_leaves_the_values(engine, monkeypatch):
    monkeypatch.setattr(patches, "_LARGE_ARRAY", 0)
    mask = engine.scene.rigid_solver.rigid_info.mass_parent_mask
    before = mask.to_numpy()
    patches.release_zeros(engine.scene)
    assert before.any() and (mask.to_numpy() == before).all()
