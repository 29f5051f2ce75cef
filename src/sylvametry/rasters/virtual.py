"""The parts of GDAL's virtual rasters, which lay files side by side."""

from xml.etree.ElementTree import Element, SubElement

from rasterio.windows import Window

from .grid import Grid


def dataset(grid: Grid) -> Element:
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    SubElement(root, "SRS").text = grid.crs.to_wkt() if grid.crs else ""
    SubElement(root, "GeoTransform").text = ", ".join(map(repr, grid.transform.to_gdal()))
    return root


def add_band(root: Element, dtype: str, nodata: float) -> Element:
    number = len(root.findall("VRTRasterBand")) + 1
    band = SubElement(root, "VRTRasterBand", dataType="Byte" if dtype == "uint8" else "Float32", band=str(number))
    SubElement(band, "NoDataValue").text = str(nodata)
    return band


def add_file(band: Element, address: str, number: int, window: Window, is_relative: bool = False) -> Element:
    """The whole of a file's band `number`, placed at `window`."""
    source = SubElement(band, "ComplexSource")
    size = {"xSize": str(window.width), "ySize": str(window.height)}
    SubElement(source, "SourceFilename", relativeToVRT=str(int(is_relative))).text = address
    SubElement(source, "SourceBand").text = str(number)
    SubElement(source, "SrcRect", size, xOff="0", yOff="0")
    SubElement(source, "DstRect", size, xOff=str(window.col_off), yOff=str(window.row_off))
    return source
