//! Making a picture small enough for whoever is to see it.

use std::io::Cursor;

use cards::{Text, text};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};
use tokio::sync::Semaphore;

/// A photo of 50 megapixels fits.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Gif];

/// One at a time, since the memory is dsh's.
static DECODING: Semaphore = Semaphore::const_new(1);

#[derive(Clone, Copy)]
pub struct PictureLimits {
    pub bytes: usize,
    pub side: u32,
}

pub struct Picture {
    pub bytes: Vec<u8>,
    pub media_type: &'static str,
}

pub(super) fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    image::guess_format(bytes).ok().filter(|format| FORMATS.contains(format))
}

/// A picture within the limits stays byte for byte as it is.
pub async fn fit(bytes: Vec<u8>, limits: PictureLimits) -> Result<Picture, Text> {
    let format = format_of(&bytes)
        .ok_or_else(|| text!("it is not a PNG, JPEG, WebP or GIF.", "它不是 PNG、JPEG、WebP 或 GIF 格式。"))?;
    let permit = DECODING.acquire().await;
    super::blocking(move || {
        let _permit = permit;
        shrink(bytes, format, limits).map_err(std::io::Error::other)
    })
    .await
}

fn shrink(bytes: Vec<u8>, format: ImageFormat, limits: PictureLimits) -> ImageResult<Picture> {
    let reader = || ImageReader::with_format(Cursor::new(&bytes), format);
    let (width, height) = reader().into_dimensions()?;
    if bytes.len() <= limits.bytes && width.max(height) <= limits.side {
        return Ok(Picture { bytes, media_type: format.to_mime_type() });
    }
    let mut decoder = reader().into_decoder()?;
    let mut allowance = image::Limits::default();
    allowance.max_alloc = Some(MAX_DECODED_BYTES);
    allowance.reserve(decoder.total_bytes())?;
    decoder.set_limits(allowance)?;
    let orientation = decoder.orientation()?;
    let whole = DynamicImage::from_decoder(decoder)?;

    // A screenshot's text stays sharp in a PNG, so JPEG is its second choice.
    let mut format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    let mut side = limits.side.min(width.max(height));
    loop {
        let mut small = whole.thumbnail(side, side);
        small.apply_orientation(orientation);
        let mut bytes = Cursor::new(Vec::new());
        if format == ImageFormat::Jpeg { on_white(small) } else { small }.write_to(&mut bytes, format)?;
        if bytes.get_ref().len() <= limits.bytes || side <= 1 {
            return Ok(Picture { bytes: bytes.into_inner(), media_type: format.to_mime_type() });
        }
        if std::mem::replace(&mut format, ImageFormat::Jpeg) == ImageFormat::Jpeg {
            side -= side.div_ceil(4);
        }
    }
}

/// JPEG has no transparency, and dark lines on none would turn all black.
fn on_white(picture: DynamicImage) -> DynamicImage {
    let picture = picture.into_rgba8();
    let flatten = |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0;
        let blend = |colour: u8| 255 - u8::try_from(u16::from(255 - colour) * u16::from(alpha) / 255).unwrap_or(255);
        Rgb([red, green, blue].map(blend))
    };
    RgbImage::from_fn(picture.width(), picture.height(), flatten).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(width: u32, height: u32) -> Vec<u8> {
        let pixel = |x: u32, y: u32| {
            let [_, red, green, blue] = (x * 7919 + y * 104_729).wrapping_pow(3).to_le_bytes();
            Rgb([red, green, blue])
        };
        let mut bytes = Cursor::new(Vec::new());
        RgbImage::from_fn(width, height, pixel).write_to(&mut bytes, ImageFormat::Png).unwrap();
        bytes.into_inner()
    }

    #[tokio::test]
    async fn a_picture_is_changed_only_as_far_as_the_limits_need() {
        let png = noise(200, 100);
        let fitted = async |bytes, side| fit(png.clone(), PictureLimits { bytes, side }).await.unwrap();
        assert_eq!(fitted(1 << 20, 200).await.bytes, png);

        let narrow = fitted(1 << 20, 50).await;
        let decoded = image::load_from_memory(&narrow.bytes).unwrap();
        assert_eq!((narrow.media_type, decoded.width(), decoded.height()), ("image/png", 50, 25));

        let light = fitted(3000, 200).await;
        assert_eq!((light.media_type, light.bytes.len() <= 3000), ("image/jpeg", true));
    }

    #[tokio::test]
    async fn a_small_file_that_claims_a_huge_picture_is_not_decoded() {
        // A screen of 20,000 pixels a side, two colours, and one frame of a single pixel.
        let gif = b"GIF89a\x20\x4e\x20\x4e\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0;";
        let refusal = fit(gif.to_vec(), PictureLimits { bytes: 1 << 20, side: 2000 }).await.err().unwrap();
        assert!(refusal.en.contains("limit"), "{}", refusal.en);
    }
}
