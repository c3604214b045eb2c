"""Vehicles and roadside units: SUMO moves them, and ns-3 carries their packets."""
