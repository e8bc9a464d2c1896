# The lectures' real data.
studies:
  digits:
    title: Handwritten digits, 8 × 8 pixels
    simulation: dataset
    data: digits
    d: [2, 4, 8, 16, 32, all]
    n: [60, 150, 300, 700, all]
    seed: 0..1

  faces:
    title: The Olivetti faces, 64 × 64 pixels
    simulation: dataset
    data: faces
    on_request: true  # The first run downloads them: snakemake --cores 8 faces
    d: [2, 5, 10, 20, 50, 100, all]
    n: [110, 160, 240, all]
    K: [1, 3, 5, 9, 15]
    seed: 0..1
