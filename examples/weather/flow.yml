# Forecast the next field of a gridded variable. On synthetic fields:
#   rayrig flow examples/weather/flow.yml --out runs/weather
# On your own, add --set fields.netcdf=FILE_OR_FOLDER and perhaps --set fields.variable=t2m.
steps:
  - name: fields
    function: fields.py:to_images
    params:
      netcdf: "" # Empty: generate synthetic fields.
      variable: "" # Empty: the first that has a time axis and two more.

  - name: poolscale
    needs: fields
    foreach: "{fields}/*.png"
    function: poolscale.py:enlarge
    params: {factor: 2}

  - name: autoencoder
    needs: poolscale
    sweep: autoencoders.csv
    trainer: autoencoder.py:train
    metric: val_loss

  - name: forecast
    needs: [fields, poolscale, autoencoder]
    function: forecast.py:forecast
    params: {window: 4, units: 64, epochs: 60}

  - name: plot
    needs: [fields, forecast]
    function: plot.py:plot
