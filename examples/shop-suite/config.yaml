flows:
  - "flows/*"
