"""Every model, baseline and signal. `contract.py` says what they have in common, and `registry.py` names them.

Equation numbers throughout the package refer to two papers:

- Cluster-CF: "Personalized Hybrid Recommendation Algorithm for MOOCs Based on Learners' Dynamic Preferences and
  Multidimensional Capabilities".
- SODNN: "Deep Learning Recommendations of E-Education Based on Clustering and Sequence".
"""
