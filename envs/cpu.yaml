# What jobs run in under --sdm conda. boltzdyn itself comes from the source that plans the study.
# The libraries are the builds locked in cpu.txt, so that results do not depend on the choice.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - beautifulsoup4==4.15.0
      - gymnasium==1.4.0
      - h5py==3.16.0
      - imagecodecs==2026.3.6
      - llvmlite==0.50.0
      - mat-io==1.0.2
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pillow==13.0.0
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pygame-ce==2.5.8
      - scikit-image==0.26.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - threadpoolctl==3.8.0
