# A fleet's maintenance goes on while the link between the local authority and its maintenance team
# is flooded, and the supplier, a validator, equivocates and forges records.
seed: 7
maintenance:
  count: 1000                           # or your own, as `operations: FILE.csv`
  vehicles: 60
timeline:
  windows: 60
  floods:
    - {family: Syn, links: [LTA-MT]}
attackers:
  - {node: SP, does: equivocate}
  - {node: SP, does: forge_record}
