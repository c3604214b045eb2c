# A state with four regions: 25 members, of which seven validate, so two may be Byzantine.
seed: 7
nodes:
  STA: {role: state_authority}
  North: {role: regional_authority}
  North1: {role: local_authority, validator: false}
  North2: {role: local_authority, validator: false}
  North3: {role: local_authority, validator: false}
  NorthMT: {role: maintenance_team}
  NorthSP: {role: supplier, validator: false}
  East: {role: regional_authority}
  East1: {role: local_authority, validator: false}
  East2: {role: local_authority, validator: false}
  East3: {role: local_authority, validator: false}
  EastMT: {role: maintenance_team, validator: false}
  EastSP: {role: supplier, validator: false}
  South: {role: regional_authority}
  South1: {role: local_authority, validator: false}
  South2: {role: local_authority, validator: false}
  South3: {role: local_authority, validator: false}
  SouthMT: {role: maintenance_team, validator: false}
  SouthSP: {role: supplier}
  West: {role: regional_authority}
  West1: {role: local_authority, validator: false}
  West2: {role: local_authority, validator: false}
  West3: {role: local_authority, validator: false}
  WestMT: {role: maintenance_team, validator: false}
  WestSP: {role: supplier, validator: false}
links: [
  STA-North, North-North1, North-North2, North-North3, North1-NorthMT, NorthMT-NorthSP,
  North3-sensors,
  STA-East, East-East1, East-East2, East-East3, East1-EastMT, EastMT-EastSP, East3-sensors,
  STA-South, South-South1, South-South2, South-South3, South1-SouthMT, SouthMT-SouthSP,
  South3-sensors,
  STA-West, West-West1, West-West2, West-West3, West1-WestMT, WestMT-WestSP, West3-sensors,
]
timeline:
  windows: 60
  floods:
    - {family: Syn, links: all, start: 10, end: 20}
    - {family: LDAP, links: [EastMT-EastSP], start: 30, end: 38}
  surges:
    - {links: all, start: 46, end: 52, factor: 10}
