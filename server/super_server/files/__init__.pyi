from .decoding import PhotoFile as PhotoFile
from .decoding import read_mask as read_mask
from .decoding import read_photo as read_photo
from .encoding import encode as encode
from .encoding import losses as losses
