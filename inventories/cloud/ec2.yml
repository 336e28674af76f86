# Four machines on Amazon EC2. `rayrig up -i ec2.yml --dry-run` lists what would be created.
# Credentials: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.
provider: ec2
region: eu-west-1
image: ami-0123456789abcdef0  # Replace it: an Ubuntu or Debian AMI of this region.
size: c7i.xlarge
count: 4                      # The head included.
spot: true                    # For the workers. The head is never a spot machine.

# ssh_from: 192.0.2.0/24      # Who may reach SSH. Default: anyone, with the key.
# network: subnet-0123abcd    # A public subnet. Default: the region's default VPC.
# disk: 60                    # GB. Default: 30.
# vars:                       # The settings of any node list.
#   rayrig_pip_packages: [xgboost]
