"""Learning from what readers put away. Daybook proposes changes to a brief's rules, and only a person makes them."""
