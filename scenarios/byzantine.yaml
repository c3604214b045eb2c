# The maintenance team attacks training, voting and block production at once.
seed: 7
timeline:
  windows: 120
  floods:
    - {family: Syn, links: all, start: 20, end: 35}
    - {family: LDAP, links: [MT-SP], start: 60, end: 70}
  surges:
    - {links: all, start: 90, end: 100, factor: 10}
attackers:
  - {node: MT, does: flip_labels}
  - {node: MT, does: lie_in_scores}
  - {node: MT, does: swap_model}
  - {node: MT, does: hide_attacks}
  - {node: MT, does: double_vote, start: 100}
  - {node: MT, does: equivocate}
  - {node: MT, does: forge_history}
