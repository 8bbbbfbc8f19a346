source: Example Fire Code (invented)
region: any
quality: approved
clauses:
  - {id: XF-6.1, version: "2024", page: 12, text: An escape stair shall be at least 1.1 m wide.}
