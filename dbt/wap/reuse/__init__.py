"""Leaves out the work whose result is there already: on main, on the branch, or on a branch that may be drawn on."""
