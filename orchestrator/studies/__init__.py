"""Many runs of one scenario: a grid of settings, or every attacker in turn."""
