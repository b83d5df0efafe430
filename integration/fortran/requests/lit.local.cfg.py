"""Names the folder of the module `enzyme`."""

import os

folder = os.path.join(config.project_binary_dir, "include")
config.substitutions = [("%module", f'"{folder}"'), *config.substitutions]
