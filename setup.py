from setuptools import find_packages, setup

setup(packages=[*find_packages(include=["hmmocr*"]), "hmmocr.shipped"], package_dir={"hmmocr.shipped": "models"})
