---
# Packages to add to the locked ones. They must agree with the versions in files/requirements.lock.
# A change of the pip packages installs only those, and restarts nothing.
rayrig_pip_packages: []
rayrig_conda_packages: []  # From conda-forge.

# A pip requirements file to add too. A relative path starts at the node list's folder.
rayrig_requirements: ""

# Whether TensorFlow comes with CUDA's libraries, which are large. With auto, it does on the
# nodes where nvidia-smi lists a GPU.
rayrig_cuda: auto

# A folder on the nodes that outlasts the reservation, such as a project's share. The builds are
# kept there, so that the next reservation only unpacks them.
rayrig_keep_builds: ""
